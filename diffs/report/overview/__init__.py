"""Turn a plan into the JSON, of bounded size, from which the review page is drawn."""
