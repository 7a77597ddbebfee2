"""The options that read a table of no known format: those that its user could have typed.

Names only suggest, and values outrank them. Where the answer depends on something that the table
does not settle, the guess raises an `UnsettledError`.
"""
