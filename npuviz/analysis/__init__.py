"""Advice, comparisons and sweeps, the edits that they try, and the real Vela beside them."""
