/** src/web/browser/, built for a browser by scripts/bundle.js. */
declare module 'tideway:page' {
  export const script: string;
  export const styles: string;
}
