import { defineScalarTag, FAILSAFE_SCHEMA, mergeTag, NOT_RESOLVED, nullCoreTag } from 'js-yaml';

const TRUE = new Set(['y', 'Y', 'yes', 'Yes', 'YES', 'true', 'True', 'TRUE', 'on', 'On', 'ON']);
const FALSE = new Set(['n', 'N', 'no', 'No', 'NO', 'false', 'False', 'FALSE', 'off', 'Off', 'OFF']);
const INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9]\d*)$/;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const NUMBER_STARTS = [...'0123456789+-'];

const identify = (): boolean => false;

const boolean = defineScalarTag('tag:yaml.org,2002:bool', {
  implicit: true,
  implicitFirstChars: [...'yYnNtTfFoO'],
  resolve: (source) => TRUE.has(source) || (FALSE.has(source) ? false : NOT_RESOLVED),
  identify,
});

const integer = defineScalarTag('tag:yaml.org,2002:int', {
  implicit: true,
  implicitFirstChars: NUMBER_STARTS,
  resolve(source) {
    const [, sign, digits] = INTEGER.exec(source.replaceAll('_', '')) ?? [];
    if (digits === undefined) return NOT_RESOLVED;
    const exact = BigInt(digits.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
    return Number.isSafeInteger(Number(exact)) || BigInt.asIntN(64, exact) !== exact ? Number(exact) : exact;
  },
  identify,
});

const float = defineScalarTag('tag:yaml.org,2002:float', {
  implicit: true,
  implicitFirstChars: [...NUMBER_STARTS, '.'],
  resolve(source) {
    const digits = source.replaceAll('_', '');
    return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : NOT_RESOLVED;
  },
  identify,
});

const binary = defineScalarTag('tag:yaml.org,2002:binary', {
  resolve: (source) => Buffer.from(source, 'base64').toString(),
  identify,
});

const timestamp = defineScalarTag('tag:yaml.org,2002:timestamp', { resolve: (source) => source, identify });

/** Scalars as kubectl reads them, which no stock schema does: `0644` is 420, `on` is true, a date is text. */
export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.withTags(
  nullCoreTag,
  boolean,
  integer,
  float,
  mergeTag,
  binary,
  timestamp,
);
