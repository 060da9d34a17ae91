"""Leads: facts about a change that the gate hands to the reviewers and the person. They decide nothing."""
