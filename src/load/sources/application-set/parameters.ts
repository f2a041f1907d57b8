import { isRecord, textAt, textsAt, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import { renderGoTemplate } from '../../go-template/evaluate.ts';
import { printed } from '../../go-template/values.ts';
import type { LoadMessages } from '../../result/messages.ts';
import type { ParentStack, Repository } from '../source.ts';

export type Parameters = Readonly<JsonObject>;

/** An ApplicationSet's template syntax: Go templates over nested parameters, or `{{key}}` over flat ones. */
export interface TemplateSyntax {
  readonly isGo: boolean;
  shape(data: Parameters): Parameters;
  render(text: string, parameters: Parameters): string;
}

export function syntaxOf(spec: Json | undefined): TemplateSyntax {
  if (valueAt(spec, 'goTemplate') !== true) return PLAIN;
  const strict = textsAt(spec, 'goTemplateOptions').includes('missingkey=error');
  return {
    isGo: true,
    shape: (data) => data,
    render: (text, parameters) => renderGoTemplate(text, parameters, strict),
  };
}

const PLAIN: TemplateSyntax = {
  isGo: false,
  shape: flatten,
  render: (text, parameters) =>
    text.replace(/\{\{([^{}]*)\}\}/g, (tag, name: string) => textAt(parameters, name.trim()) ?? tag),
};

export function flatten(data: Parameters): Record<string, string> {
  return Object.fromEntries(Object.entries(data).flatMap(([key, value]) => flattened(key, value)));
}

function flattened(key: string, value: Json | undefined): [string, string][] {
  if (!isRecord(value) && !Array.isArray(value)) return [[key, printed(value)]];
  return Object.entries(value).flatMap(([name, field]) => flattened(`${key}.${name}`, field));
}

/** State shared by one ApplicationSet's generators, which record here what they read. */
export interface GeneratorRun {
  readonly owner: Manifest;
  readonly parent: ParentStack;
  readonly syntax: TemplateSyntax;
  readonly files: string[];
  readonly repositories: Repository[];
  readonly messages: LoadMessages;
}
