"""What a shed delivered, and how warm each fridge got."""
