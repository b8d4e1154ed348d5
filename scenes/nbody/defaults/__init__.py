"""What a scene of a user's bodies is given where it says nothing."""
