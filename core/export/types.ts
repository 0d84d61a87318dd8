/** The types that a model is exported in. The terminal and the window list them. */

export const EXPORT_TYPES = ['f32', 'f16', 'q8_0', 'q4_0'] as const;
export type ExportType = (typeof EXPORT_TYPES)[number];
