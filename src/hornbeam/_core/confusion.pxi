# Bindings to the confusion counter.
