/** Old names, for files that have yet to import plan.ts. */
export { findTextFacts, type TextFacts } from './plan.ts';
