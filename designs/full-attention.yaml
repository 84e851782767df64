name: full-attention
description: "Control: a transformer that may reread any token of the book."
student: full-attention
