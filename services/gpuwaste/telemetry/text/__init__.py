"""What the readers share: decoding, tables, numbers and times, as people save them."""
