export { loadForInference, type LoadedEngine } from './loaded-model.ts';
