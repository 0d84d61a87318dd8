/** The counts of changed values, as the window labels them. */
import { formatInteger } from '../../../core/system/units.ts';
import type { LayerDiagnostics } from '../../../core/weights/analysis/diagnostics.ts';

export const diagnosticStats = (counts: Omit<LayerDiagnostics, 'layer'>): Record<string, string> => ({
  Signs: formatInteger(counts.sign_mismatch_count),
  Exponents: formatInteger(counts.exponent_mismatch_count),
  Mantissas: formatInteger(counts.mantissa_mismatch_count),
  Outliers: formatInteger(counts.finite_extreme_outlier_count),
  NaN: formatInteger(counts.nan_count),
  Inf: formatInteger(counts.posinf_count + counts.neginf_count),
});
