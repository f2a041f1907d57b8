import {
  defineScalarTag,
  FAILSAFE_SCHEMA,
  mergeTag,
  NOT_RESOLVED,
  nullCoreTag,
  type Event,
  type ScalarTagDefinition,
} from 'js-yaml';

const TRUE = new Set(['y', 'Y', 'yes', 'Yes', 'YES', 'true', 'True', 'TRUE', 'on', 'On', 'ON']);
const FALSE = new Set(['n', 'N', 'no', 'No', 'NO', 'false', 'False', 'FALSE', 'off', 'Off', 'OFF']);
const INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9]\d*)$/;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;

/** Without `firstChars`, a scalar has the type only if it is tagged with it. */
function scalarTag(name: string, resolve: (source: string) => unknown, firstChars?: string): ScalarTagDefinition {
  const implicit = firstChars && { implicit: true, implicitFirstChars: [...firstChars] };
  return defineScalarTag(`tag:yaml.org,2002:${name}`, { ...implicit, resolve, identify: () => false });
}

function integer(source: string): unknown {
  const [, sign, digits] = INTEGER.exec(source.replaceAll('_', '')) ?? [];
  if (digits === undefined) return NOT_RESOLVED;
  const exact = BigInt(digits.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
  return Number.isSafeInteger(Number(exact)) || BigInt.asIntN(64, exact) !== exact ? Number(exact) : exact;
}

function float(source: string): unknown {
  const digits = source.replaceAll('_', '');
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : NOT_RESOLVED;
}

/** Scalars as kubectl reads them, which no stock schema does: `0644` is 420, `on` is true, a date is text. */
export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.withTags(
  nullCoreTag,
  scalarTag('bool', (source) => TRUE.has(source) || (FALSE.has(source) ? false : NOT_RESOLVED), 'yYnNtTfFoO'),
  scalarTag('int', integer, '0123456789+-'),
  scalarTag('float', float, '0123456789+-.'),
  mergeTag,
  scalarTag('binary', (source) => Buffer.from(source, 'base64').toString()),
  scalarTag('timestamp', (source) => source),
);

/**
 * kubectl ignores a tag that it does not know, and reads a scalar that has one as text: `op: !=` is empty. This cuts
 * each such tag down to `!`, which means the same, and returns their offsets.
 */
export function dropUnknownTags(source: string, events: readonly Event[]): number[] {
  if (!source.includes('!')) return [];
  return events.flatMap((event) => {
    if (!('tagStart' in event) || event.tagStart < 0) return [];
    if (!/^![^!<]/.test(source.slice(event.tagStart, event.tagEnd))) return [];
    event.tagEnd = event.tagStart + 1;
    return event.tagStart;
  });
}
