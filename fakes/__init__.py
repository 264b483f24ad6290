"""Stand-ins for the outside world: a judge, an app, and a server that speaks OpenAI's protocol."""
