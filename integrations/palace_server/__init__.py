"""Palace over HTTP: a JSON API and MCP, behind one gate. `palace serve` runs it."""
