"""Learners' allowances and chatbots' budgets."""
