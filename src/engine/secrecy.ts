import { recordAt, toJsonText } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';

export const MASK = '***';

/** A server or a webhook may quote what it was sent. */
export function withoutSecrets(message: string, { type, body }: KubeObject): string {
  if (type !== 'Secret') return message;
  const values = ['data', 'stringData']
    .flatMap((field) => Object.values(recordAt(body, field)))
    .map((value) => (typeof value === 'string' ? value : toJsonText(value ?? '')));
  const forms = values
    .flatMap((text) => [text, Buffer.from(text, 'base64').toString(), Buffer.from(text).toString('base64')])
    .flatMap((text) => [text, text.trim(), JSON.stringify(text).slice(1, -1)])
    .filter((text) => text.length > 2)
    .sort((a, b) => b.length - a.length);
  // The server prints a value of the wrong type in Go's own way.
  return forms.reduce((masked, text) => masked.replaceAll(text, MASK), message.replace(/, got .*/s, ''));
}
