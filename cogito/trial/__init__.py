"""Train, score, check and measure one student, inside a worker process."""
