image: shop:1
tier: web
# Whether the password is looked up. If not, every render makes up another.
lookup: true
legacy: true
webhook: false
