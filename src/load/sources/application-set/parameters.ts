import { isRecord, textAt, textsAt, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import { renderGoTemplate } from '../../go-template/evaluate.ts';
import { printed } from '../../go-template/values.ts';

export type Parameters = Readonly<JsonObject>;

/** How an ApplicationSet's parameters are shaped, and how its texts take them in. */
export interface Dialect {
  readonly isGo: boolean;
  /** Nested data as this dialect holds it. */
  shape(data: Parameters): Parameters;
  render(text: string, parameters: Parameters): string;
}

export function dialectOf(spec: Json | undefined): Dialect {
  if (valueAt(spec, 'goTemplate') !== true) return PLAIN;
  const strict = textsAt(spec, 'goTemplateOptions').includes('missingkey=error');
  return {
    isGo: true,
    shape: (data) => data,
    render: (text, parameters) => renderGoTemplate(text, parameters, strict),
  };
}

const PLAIN: Dialect = {
  isGo: false,
  shape: flatten,
  render: (text, parameters) =>
    text.replace(/\{\{([^{}]*)\}\}/g, (tag, name: string) => textAt(parameters, name.trim()) ?? tag),
};

/** Texts under dotted keys. */
export function flatten(data: Parameters): Record<string, string> {
  return Object.fromEntries(Object.entries(data).flatMap(([key, value]) => flattened(key, value)));
}

function flattened(key: string, value: Json | undefined): [string, string][] {
  if (!isRecord(value) && !Array.isArray(value)) return [[key, printed(value)]];
  return Object.entries(value).flatMap(([name, field]) => flattened(`${key}.${name}`, field));
}
