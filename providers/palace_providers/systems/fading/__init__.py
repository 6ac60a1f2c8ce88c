"""How far each memory has faded: for the forgetting plugin, searches and the page."""
