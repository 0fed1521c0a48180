def is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, int(number**0.5) + 1))


hits = [is_prime(number) == (number % 2 == 1) for number in range(3, 1003)]
print("accuracy:", sum(hits) / len(hits))
