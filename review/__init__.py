"""What people conclude: the queue, labels, evidence and export."""
