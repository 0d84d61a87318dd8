/** The window reads a typed number as the terminal does. */
export { readTypedNumber, type TypedNumber } from '../../core/formats/tables/typed-number.ts';
