"""`model check`: play short stories through real beats in the sandbox, and judge what the model writes."""
