name: no-memory
description: "Control: the same transformer, shown the question and not the book."
student: no-memory
