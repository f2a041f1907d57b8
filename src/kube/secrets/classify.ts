const CREDENTIAL_KEY = /(pass(word|wd|phrase)?|pwd?|secret|token|key|auth|credential|cookie|salt)s?\d{0,2}$/i;
/** Such keys hold the name of a Secret or of one of its keys. */
const REFERENCE_KEY = /^existing|(password|secret\w{1,30}|topology)_?key$/i;
const ADDRESS_KEY = /(user|login|name|host|server|address|endpoint|url|port|database|db|namespace|region|type)$/i;
const WORD = /^(([a-z]*|[A-Z]{2,3})([A-Z][a-z]+)*|[A-Z]+s?|\d+(ms|s|m|h)?|v\d+((alpha|beta)\d+)?|k8s)$/;
const LONGEST_WORD = 32;
const LONGEST_ADDRESS = 300;
const URL_OR_HOST = /^([a-z+]+:\/\/[a-z0-9.-]+|[a-z0-9-]+(\.[a-z0-9-]+)+|[a-z0-9-]+(?=:\d))(:\d+)?(\/[a-z._/-]*\d?)?$/;

/** Whether a setting of this name holds a password, a token or the like. */
export function isCredentialKey(key: string): boolean {
  return CREDENTIAL_KEY.test(key) && !REFERENCE_KEY.test(key);
}

/** Whether a setting of this name says where to connect or as whom, as `username` and `db-host` do. */
export function isAddressKey(key: string): boolean {
  return ADDRESS_KEY.test(key);
}

export function isPlainWord(text: string): boolean {
  return /^[A-Za-z][a-z]*$/.test(text);
}

/** Whether a value is a word, a number, a host, a path or a plain URL, as most settings are. */
export function isOrdinary(text: string): boolean {
  if (text.length > LONGEST_ADDRESS) return false;
  return isPlainWord(text) || /^(\d+|\/[a-z0-9._/-]*)$/.test(text) || URL_OR_HOST.test(text);
}

/** Whether a sentence could hold this text by chance: `ready`, `sync-wave`, `StatefulSet`, `2 of 3 pods`. */
export function readsAsWords(text: string): boolean {
  const words = text.split(/[\s.,:;/_=()-]+/);
  const isWord = (word: string): boolean => word.length <= LONGEST_WORD && WORD.test(word);
  return (words.length <= 2 || /\s/.test(text)) && words.every(isWord);
}

/** Whether a value looks generated, so that even a piece of it is unlike any other text. */
export function isOpaqueToken(text: string): boolean {
  return /^[\w+/=.-]+$/.test(text) && /\d/.test(text) && !/[a-z]{3}[-_./][a-z]{3}/.test(text) && !isOrdinary(text);
}
