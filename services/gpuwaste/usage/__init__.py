"""The accounting.

On the way in (`intake`): samples → polls → states → stretches of time → minutes → rollups.
On the way out: rollups → owners and prices (`ledger`) → figures → reports.
"""
