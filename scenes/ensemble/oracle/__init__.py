"""A map is checked by taking some of its systems through their last turns again, in other ways."""
