/** The window reads a typed number as the terminal does. */
export { readTypedNumber, type TypedNumber } from '../typed-number.ts';
