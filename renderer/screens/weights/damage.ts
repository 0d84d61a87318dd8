import { formatInteger } from '../../../core/system/units.ts';
import type { LayerDamage } from '../../../core/weights/analysis/diagnostics.ts';

export type Damage = Omit<LayerDamage, 'layer'>;

/** The study's counts of changed values, as the window names them. */
export const damageFacts = (damage: Damage): Record<string, string> => ({
  Signs: formatInteger(damage.sign_mismatch_count),
  Exponents: formatInteger(damage.exponent_mismatch_count),
  Mantissas: formatInteger(damage.mantissa_mismatch_count),
  Outliers: formatInteger(damage.finite_extreme_outlier_count),
  NaN: formatInteger(damage.nan_count),
  Inf: formatInteger(damage.posinf_count + damage.neginf_count),
});
