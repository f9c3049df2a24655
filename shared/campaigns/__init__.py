"""What a campaign is, and the pure plans that decide its next stage."""
