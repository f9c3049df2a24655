"""The services on one machine: starting, checking and stopping them."""
