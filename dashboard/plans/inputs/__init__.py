"""Check, store and open the uploads that a plan is made from."""
