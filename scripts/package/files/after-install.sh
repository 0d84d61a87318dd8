
# The test above runs as root, who can always make a user namespace. Where users cannot, Chromium's sandbox needs this.
chmod 4755 '/opt/${sanitizedProductName}/chrome-sandbox'
