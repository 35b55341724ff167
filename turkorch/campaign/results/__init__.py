"""What can be read off a ledger: status, labels and exports."""
