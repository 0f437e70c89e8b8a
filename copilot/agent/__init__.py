"""The third rung: a model that calls tools, in a loop with a budget."""
