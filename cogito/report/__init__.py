"""Turn stored exams into documents and plots."""
