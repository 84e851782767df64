"""What stored results show: verdicts, diagnoses and rankings. Nothing here runs or writes."""
