"""The research side: experiments that compare testers, and their statistics. Testing an API needs none of it."""
