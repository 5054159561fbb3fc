"""A strict loopback GitHub: REST, GraphQL, and real git over HTTP.

`server` carries requests and injects `faults`. `rest`, `queries` and `git` answer them from
`state`. `schema` holds every request and reply to GitHub's own description, which `spec` gets.
"""
