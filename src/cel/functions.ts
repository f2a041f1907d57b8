import type { Environment } from '@marcbachmann/cel-js';
import { parseQuantity } from '../kube/quantity.ts';
import { withListFunctions } from './list-functions.ts';
import { matches } from './matches.ts';
import { timestampText, withStringFunctions } from './string-functions.ts';

/** The library's own `matches` backtracks, so calls of it are turned into calls of this. */
export const LINEAR_MATCHES = 'matchesInLinearTime';

/** `base64.encode(x)` parses as a method call, so `base64` has to be a value. */
class Base64 {}

/** Adds the functions that Eno's and Kubernetes' CEL have and the library lacks. */
export function withExtensions(environment: Environment): Environment {
  return withListFunctions(withStringFunctions(environment))
    .registerFunction(`string.${LINEAR_MATCHES}(string): bool`, matches)
    .registerFunction('matches(string, string): bool', matches)
    .registerFunction('string(google.protobuf.Timestamp): string', timestampText)
    .registerFunction('string(google.protobuf.Duration): string', (duration: object) => `${Number(duration) / 1000}s`)
    .registerFunction('int(google.protobuf.Timestamp): int', (time: Date) => BigInt(Math.floor(Number(time) / 1000)))
    .registerFunction('int(uint): int', (number: { value: bigint }) => number.value)
    .registerFunction('compareResourceQuantities(string, string): int', (a: string, b: string) =>
      BigInt(Math.sign(quantity(a) - quantity(b))),
    )
    .registerType('Base64', Base64)
    .registerConstant('base64', 'Base64', new Base64())
    .registerFunction('Base64.encode(bytes): string', (_: Base64, bytes: Uint8Array) =>
      Buffer.from(bytes).toString('base64'),
    )
    .registerFunction('Base64.decode(string): bytes', (_: Base64, text: string) => Buffer.from(text, 'base64'));
}

function quantity(text: string): number {
  const value = parseQuantity(text);
  if (value === undefined) throw new Error('not a quantity');
  return value;
}
