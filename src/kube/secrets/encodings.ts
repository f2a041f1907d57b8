/** A shorter run of base64 would turn up by chance. */
const SHORTEST_BASE64 = 5;
const SHORTEST_HEX_BYTES = 8;
/** All forms together take some thirty times the memory of the value. */
const LARGEST_IN_ALL_FORMS = 64 * 1024;
const TWO_BYTES = Buffer.alloc(2);

/**
 * Returns the base64 of a value at any offset in the encoded data. Base64 takes three bytes at a time, so there are
 * three forms. The characters at the ends of each, which also depend on the neighbouring bytes, are left out.
 */
function base64Forms(bytes: Buffer): string[] {
  const padded = Buffer.concat([TWO_BYTES, bytes]);
  const forms: string[] = [];
  for (const before of [0, 1, 2]) {
    const encoded = padded.toString('base64', TWO_BYTES.length - before);
    const form = encoded.slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3));
    if (form.length < SHORTEST_BASE64) continue;
    forms.push(form);
    if (/[+/]/.test(form)) forms.push(form.replaceAll('+', '-').replaceAll('/', '_'));
  }
  return forms;
}

/** How a value reads inside JSON or a URL, as JavaScript and as Go write them. */
function escapedForms(text: string): string[] {
  if (/^[\w.~-]*$/.test(text)) return [];
  const hexOf = (character: string): string => character.charCodeAt(0).toString(16);
  const json = JSON.stringify(text).slice(1, -1);
  const goJson = json.replace(/[<>&]/g, (character) => `\\u00${hexOf(character)}`);
  if (text.includes('\n')) return [json, goJson];
  const url = encodeURIComponent(text);
  const goUrl = url.replace(/[!'()*]/g, (character) => `%${hexOf(character).toUpperCase()}`);
  return [json, goJson, url, goUrl, goUrl.replaceAll('%20', '+')];
}

/** A value in hexadecimal and in base64: plain, escaped first, or encoded twice, as in a Secret that holds a Secret. */
export function encodedForms(bytes: Buffer): string[] {
  const forms = base64Forms(bytes);
  if (bytes.length > LARGEST_IN_ALL_FORMS) return forms;
  for (const inner of new Set([...escapedForms(bytes.toString()), bytes.toString('base64').replaceAll('=', '')])) {
    forms.push(...base64Forms(Buffer.from(inner)));
  }
  if (bytes.length >= SHORTEST_HEX_BYTES) forms.push(bytes.toString('hex'));
  return forms;
}
