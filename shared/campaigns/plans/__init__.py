"""One plan for each kind of campaign: a pure function from its state to its next stage."""
