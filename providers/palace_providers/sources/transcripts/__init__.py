"""Sources for the chat logs of agents and apps."""
