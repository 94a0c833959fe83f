"""Training many subnetworks at once, each on its own rows and checked on the rest."""
