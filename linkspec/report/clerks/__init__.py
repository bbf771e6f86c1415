"""What clerks work with: pairs of records, as a page or a workbook. Neither shows a score."""
