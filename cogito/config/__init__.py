"""Read users' YAML and Python, and find the classes and models that they name."""
