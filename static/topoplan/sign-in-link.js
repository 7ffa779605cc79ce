// Uses a sign-in link without a click. A chat's preview only fetches the page, and so does not.

const signIn = () => document.getElementById("sign-in-link").submit();

// A browser may load a page ahead of time, while its address is still being typed.
if (document.prerendering) document.addEventListener("prerenderingchange", signIn);
else signIn();
