"""Tables as people save them. Importing anything here imports Polars, so commands do it late.

`files` opens a `TableFile`, which gives its columns a `Batch` at a time. The cells of CSV and
xlsx arrive as text, and `cells` reads that text as numbers, times or levels. Which of these a
column holds is decided by `inference` in training, and by the model in `scoring`.
"""
