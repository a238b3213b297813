"""A normalizer."""

import numpy as np

from tmcore import Normalizer, Settings


class TypicalLead(Normalizer[Settings]):
    """Divide by how far the member's first class usually leads its second."""

    def fit(self, sums):
        leads = np.ptp(np.sort(sums, axis=1)[:, -2:], axis=1)
        self.lead = float(leads.mean()) or 1.0

    def transform(self, sums):
        return sums / self.lead
